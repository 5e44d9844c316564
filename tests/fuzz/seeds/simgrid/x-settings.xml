<platform version="4.1">
<config>
<prop id="smpi/os" value="0:1e-6:1e-10;1420:2e-6:3e-10"/>
<prop id="smpi/bw-factor" value="65472:0.94;0:0.8"/>
<prop id="smpi/async-small-thresh" value="1024"/>
<prop id="smpi/host-speed" value="2Gf"/>
<prop id="network/TCP-gamma" value="4194304"/>
<prop id="smpi/alltoall" value="ring"/>
</config>
<cluster id="c" prefix="n" suffix="" radical="1-3,7" speed="1Gf" core="2" bw="1Gbps" lat="5us" bb_bw="2GBps" bb_lat="1us" bb_sharing_policy="FATPIPE"/>
</platform>
