*** Settings ***
Documentation       IPv6 routing, ICMPv6, neighbour discovery and router advertisements.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           BASE    IP6FWD
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${SOLICITATION}     Ether(dst=33:33:ff:00:00:02)/IPv6(src=2001:2:0:1::7, dst=ff02::1:ff00:2, hlim=255)


*** Test Cases ***
eth2p-ethip6-ip6base-func
    Given An IPv6 Router
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=2001:2:0:ff::1)/UDP()
    And A Forbidden Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=${EAST_HOST6}, hlim=1)/UDP()
    And A Forbidden Frame Is Sent    west    Ether(dst=${EAST_STATION})/${EASTWARD6}
    Then IPv6 Is Routed Both Ways

eth2p-ethip6-ip6base-icmp-func
    [Tags]    ONLY_VPP
    Given VPP Is Started
    And VPP Routes IPv6
    When A Forbidden Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=${WEST_IP6})
    ...    ICMPv6EchoRequest(cksum=1)
    And A Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=${WEST_IP6})/ICMPv6EchoRequest(id=7, seq=9)
    Then A Frame Arrives    west    ${WEST_OUT}/IPv6(src=${WEST_IP6}, dst=${WEST_HOST6})/ICMPv6EchoReply(id=7, seq=9)
    When A Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=${EAST_HOST6}, hlim=1)/UDP()
    Then A Frame Arrives    west    ${WEST_OUT}/IPv6(src=${WEST_IP6}, dst=${WEST_HOST6})
    ...    ICMPv6TimeExceeded(code=0)/IPerror6(src=${WEST_HOST6}, dst=${EAST_HOST6})

eth2p-ethip6-ip6base-ip6nd-func
    [Tags]    ONLY_VPP
    Given VPP Is Started
    And VPP Routes IPv6
    When A Forbidden Frame Is Sent    west    ${SOLICITATION}/ICMPv6ND_NS(tgt=2001:2:0:1:bad::2)
    And A Frame Is Sent    west    ${SOLICITATION}/ICMPv6ND_NS(tgt=${WEST_IP6})
    ...    ICMPv6NDOptSrcLLAddr(lladdr=${TG_WEST_MAC})
    Then A Frame Arrives    west    ${WEST_OUT}/IPv6(dst=2001:2:0:1::7, hlim=255)
    ...    ICMPv6ND_NA(tgt=${WEST_IP6}, S=1)/ICMPv6NDOptDstLLAddr(lladdr=${WEST_MAC})
    And An Unknown Neighbor Is Resolved

eth2p-ethip6-ip6base-ip6ra-func
    [Documentation]    The answer is unicast, which tells it from the advertisements that nobody asked for.
    [Tags]    ONLY_VPP
    Given VPP Is Started
    And VPP Routes IPv6
    And VPP Is Told
    ...    ip6 nd west prefix 2001:2:0:1::/64 infinite no-autoconfig
    ...    ip6 nd west no ra-suppress
    ...    ip6 nd west ra-send-unicast ra-interval 100 50 ra-lifetime 900
    When A Forbidden Frame Is Sent    west    Ether(dst=33:33:00:00:00:02)/IPv6(src=fe80::bad, dst=ff02::2, hlim=64)
    ...    ICMPv6ND_RS()/ICMPv6NDOptSrcLLAddr(lladdr=${TG_WEST_MAC})
    And A Frame Is Sent    west    Ether(dst=33:33:00:00:00:02)/IPv6(src=fe80::7, dst=ff02::2, hlim=255)
    ...    ICMPv6ND_RS()/ICMPv6NDOptSrcLLAddr(lladdr=${TG_WEST_MAC})
    Then A Frame Arrives    west    ${WEST_OUT}/IPv6(dst=fe80::7, hlim=255)/ICMPv6ND_RA(routerlifetime=900)
    ...    ICMPv6NDOptSrcLLAddr(lladdr=${WEST_MAC})
    ...    ICMPv6NDOptPrefixInfo(prefix=2001:2:0:1::, prefixlen=64, validlifetime=0xffffffff, L=1, A=0)


*** Keywords ***
An Unknown Neighbor Is Resolved
    [Documentation]    The DUT asks for it, and then uses the answer.
    When A Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=2001:2:0:2::7)/UDP()
    Then A Frame Arrives    east    Ether(dst=33:33:ff:00:00:07)/IPv6(dst=ff02::1:ff00:7, hlim=255)
    ...    ICMPv6ND_NS(tgt=2001:2:0:2::7)/ICMPv6NDOptSrcLLAddr(lladdr=${EAST_MAC})
    When A Frame Is Sent    east    Ether(src=${EAST_STATION})/IPv6(src=2001:2:0:2::7, dst=${EAST_IP6}, hlim=255)
    ...    ICMPv6ND_NA(tgt=2001:2:0:2::7, R=0, S=1)/ICMPv6NDOptDstLLAddr(lladdr=${EAST_STATION})
    Then Nothing Arrives
    And VPP Shows    show ip neighbors    2001:2:0:2::7
    When A Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=2001:2:0:2::7)/UDP()
    Then A Frame Arrives    east    Ether(src=${EAST_MAC}, dst=${EAST_STATION})/IPv6(dst=2001:2:0:2::7, hlim=63)/UDP()
