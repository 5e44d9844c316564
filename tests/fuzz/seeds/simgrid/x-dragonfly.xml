<platform version="4.1">
<cluster id="c" prefix="n" suffix="" radical="0-11" speed="1Gf" core="2" bw="1Gbps" lat="5us" topology="DRAGONFLY" topo_parameters="2,1;1,2;3,1;2"/>
</platform>
