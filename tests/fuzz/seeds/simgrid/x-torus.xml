<platform version="4.1">
<zone id="z" routing="Full">
<cluster id="c" prefix="n" suffix="" radical="0-11" speed="1Gf" core="2" bw="1Gbps" lat="5us" topology="TORUS" topo_parameters="3,2,2" limiter_link="2Gbps" sharing_policy="SHARED"/>
</zone>
</platform>
