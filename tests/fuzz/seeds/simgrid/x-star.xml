<platform version="4.1">
<zone id="z" routing="Cluster">
<host id="a" speed="1Gf,2Gf" pstate="1"><prop id="k" value="v"/></host>
<host id="b" speed="3Gf" core="4"/>
<link id="l" bandwidth="1GBps" latency="1us" sharing_policy="SPLITDUPLEX"/>
<host_link id="a" up="l_UP" down="l_DOWN"/>
<host_link id="b" up="l_UP" down="l_DOWN"/>
<backbone id="bb" bandwidth="2GBps" latency="0"/>
</zone>
</platform>
