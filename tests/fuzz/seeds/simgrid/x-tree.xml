<platform version="4.1">
<cluster id="c" prefix="n" suffix="" radical="0-11" speed="1Gf" core="2" bw="1Gbps" lat="5us" topology="FAT_TREE" topo_parameters="2;4,3;1,2;1,2" loopback_bw="1GBps" loopback_lat="0"/>
</platform>
