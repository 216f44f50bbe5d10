*** Settings ***
Documentation       IPv4 routing, ICMP, ARP and proxy ARP.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           BASE    IP4FWD
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${BROADCAST}    Ether(dst=ff:ff:ff:ff:ff:ff)


*** Test Cases ***
eth2p-ethip4-ip4base-func
    Given An IPv4 Router
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=198.19.255.1)/UDP()
    And A Forbidden Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=${EAST_HOST4}, ttl=1)/UDP()
    And A Forbidden Frame Is Sent    west    Ether(dst=${EAST_STATION})/${EASTWARD4}
    Then IPv4 Is Routed Both Ways

eth2p-ethip4-ip4base-icmp-func
    [Tags]    ONLY_VPP
    Given VPP Is Started
    And VPP Routes IPv4
    When A Forbidden Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=${WEST_IP4}, chksum=1)/ICMP()
    And A Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=${WEST_IP4})/ICMP(type=echo-request, id=7, seq=9)
    Then A Frame Arrives    west    ${WEST_OUT}/IP(src=${WEST_IP4}, dst=${WEST_HOST4})
    ...    ICMP(type=echo-reply, id=7, seq=9)
    When A Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=${EAST_HOST4}, ttl=1)/UDP()
    Then A Frame Arrives    west    ${WEST_OUT}/IP(src=${WEST_IP4}, dst=${WEST_HOST4})
    ...    ICMP(type=time-exceeded, code=0)/IPerror(src=${WEST_HOST4}, dst=${EAST_HOST4})

eth2p-ethip4-ip4base-ip4arp-func
    [Tags]    ONLY_VPP
    Given VPP Is Started
    And VPP Routes IPv4
    When A Forbidden Frame Is Sent    west    ${BROADCAST}/ARP(psrc=198.18.1.7, pdst=198.18.1.9)
    And A Frame Is Sent    west    ${BROADCAST}/ARP(psrc=198.18.1.7, pdst=${WEST_IP4})
    Then A Frame Arrives    west    ${WEST_OUT}/ARP(op=is-at, hwsrc=${WEST_MAC}, psrc=${WEST_IP4}, pdst=198.18.1.7)
    And An Unknown Neighbor Is Resolved

eth2p-ethip4-ip4base-ip4proxyarp-func
    [Tags]    ONLY_VPP
    Given VPP Is Started
    And VPP Routes IPv4
    And VPP Is Told    set arp proxy table-id 0 start 198.18.1.10 end 198.18.1.20    set interface proxy-arp west enable
    When A Forbidden Frame Is Sent    west    ${BROADCAST}/ARP(psrc=${TG_WEST_IP4}, pdst=198.18.1.9)
    And A Forbidden Frame Is Sent    west    ${BROADCAST}/ARP(psrc=${TG_WEST_IP4}, pdst=198.18.1.21)
    And A Frame Is Sent    west    ${BROADCAST}/ARP(psrc=${TG_WEST_IP4}, pdst=198.18.1.20)
    Then A Frame Arrives    west    ${WEST_OUT}/ARP(op=is-at, hwsrc=${WEST_MAC}, psrc=198.18.1.20, pdst=${TG_WEST_IP4})


*** Keywords ***
An Unknown Neighbor Is Resolved
    [Documentation]    The DUT asks for it, and then uses the answer.
    When A Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=198.18.2.7)/UDP()
    Then A Frame Arrives    east    ${BROADCAST}/ARP(op=who-has, hwsrc=${EAST_MAC}, psrc=${EAST_IP4}, pdst=198.18.2.7)
    When A Frame Is Sent    east    Ether(src=${EAST_STATION})
    ...    ARP(op=is-at, psrc=198.18.2.7, hwdst=${EAST_MAC}, pdst=${EAST_IP4})
    Then Nothing Arrives
    And VPP Shows    show ip neighbors    198.18.2.7
    When A Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=198.18.2.7)/UDP()
    Then A Frame Arrives    east    Ether(src=${EAST_MAC}, dst=${EAST_STATION})/IP(dst=198.18.2.7, ttl=63)/UDP()
