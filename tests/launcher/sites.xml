<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <config>
    <prop id="smpi/bw-factor" value="0:1"/>
    <prop id="smpi/lat-factor" value="0:1"/>
    <prop id="smpi/host-speed" value="1Gf"/>
    <prop id="network/crosstraffic" value="0"/>
  </config>
  <!-- Two cabinets with the same radicals, and a lab that is reached through a ring of routers. -->
  <zone id="world" routing="Floyd">
    <cluster id="east" prefix="a" suffix=".org" radical="1-4" speed="1Gf" bw="100MBps" lat="10us"
             bb_bw="250MBps" bb_lat="1us"/>
    <cluster id="west" prefix="b" suffix=".org" radical="1-4" speed="2Gf" bw="100MBps" lat="20us"
             limiter_link="150MBps" router_id="gate"/>
    <zone id="lab" routing="Floyd">
      <host id="c1" speed="1Gf"/>
      <host id="c2" speed="1Gf"/>
      <router id="door"/>
      <router id="left"/>
      <router id="right"/>
      <link id="near" bandwidth="80MBps" latency="2us"/>
      <link id="far" bandwidth="90MBps" latency="30us"/>
      <link id="hall" bandwidth="70MBps" latency="3us" sharing_policy="SPLITDUPLEX"/>
      <link id="pipe" bandwidth="50MBps" latency="4us" sharing_policy="FATPIPE"/>
      <route src="door" dst="right"><link_ctn id="far"/></route>
      <route src="door" dst="left"><link_ctn id="near"/></route>
      <route src="right" dst="c1"><link_ctn id="hall" direction="DOWN"/></route>
      <route src="left" dst="c1"><link_ctn id="hall" direction="DOWN"/></route>
      <route src="door" dst="c2"><link_ctn id="pipe"/></route>
    </zone>
    <link id="trunk" bandwidth="200MBps" latency="100us" sharing_policy="SPLITDUPLEX"/>
    <link id="spur" bandwidth="1Gbps" latency="200us"/>
    <zoneRoute src="east" dst="west" gw_src="aeast_router.org" gw_dst="gate">
      <link_ctn id="trunk" direction="UP"/>
    </zoneRoute>
    <zoneRoute src="west" dst="lab" gw_src="gate" gw_dst="door">
      <link_ctn id="spur"/>
    </zoneRoute>
  </zone>
</platform>
