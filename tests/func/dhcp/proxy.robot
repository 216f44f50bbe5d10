*** Settings ***
Documentation       VPP relays between a client in the west and a server in the east, and drops the replies of any
...                 other server.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    DHCP    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-ethip4-ip4base-ip4dhcpproxy-func
    [Tags]    IP4FWD
    Given VPP Is Started
    And VPP Routes IPv4
    And VPP CLI    set dhcp proxy server ${TG_EAST_IP4} src-address ${WEST_IP4}
    Then The Relay Carries    discover    offer
    And The Relay Carries    request    ack

eth2p-ethip6-ip6base-ip6dhcpproxy-func
    [Tags]    IP6FWD
    Given VPP Is Started
    And VPP Routes IPv6
    And VPP CLI    set dhcpv6 proxy server ${TG_EAST_IP6} src-address ${EAST_IP6}
    Then The IPv6 Relay Carries    DHCP6_Solicit    DHCP6_Advertise    0x1234
    And The IPv6 Relay Carries    DHCP6_Request    DHCP6_Reply    0x1235


*** Keywords ***
The Relay Carries
    [Documentation]    A client's message to the server, and the answer back.
    [Arguments]    ${question}    ${answer}
    When A Frame Is Sent    west    Ether(dst=ff:ff:ff:ff:ff:ff)/IP(src=0.0.0.0, dst=255.255.255.255)
    ...    UDP(sport=68, dport=67)/BOOTP(op=1, xid=0x1234, chaddr=${TG_WEST_MAC})/DHCP(message_type=${question})
    Then A Frame Arrives    east    ${EAST_OUT}/IP(src=${WEST_IP4}, dst=${TG_EAST_IP4})/UDP(dport=67)
    ...    BOOTP(op=1, xid=0x1234, chaddr=${TG_WEST_MAC}, giaddr=${WEST_IP4})/DHCP(message_type=${question})
    When A Forbidden DHCP Reply Is Sent    east    Ether()/IP(src=198.18.2.9, dst=${WEST_IP4})
    ...    UDP(sport=67, dport=67)/BOOTP(op=2, xid=0xbad, yiaddr=198.18.1.9)/DHCP(message_type=${answer})
    And A DHCP Reply Is Sent    east    Ether()/IP(src=${TG_EAST_IP4}, dst=${WEST_IP4})
    ...    UDP(sport=67, dport=67)/BOOTP(op=2, yiaddr=198.18.1.7)/DHCP(message_type=${answer})
    Then A Frame Arrives    west    Ether(src=${WEST_MAC})/IP(src=${WEST_IP4})/UDP(dport=68)
    ...    BOOTP(op=2, xid=0x1234, chaddr=${TG_WEST_MAC}, yiaddr=198.18.1.7)/DHCP(message_type=${answer})

The IPv6 Relay Carries
    [Documentation]    A client's message to the server, and the answer back.
    [Arguments]    ${question}    ${answer}    ${id}
    VAR    ${relay}    UDP(sport=547, dport=547)/DHCP6_RelayReply()/DHCP6OptIfaceId()/DHCP6OptRelayMsg()
    When A Frame Is Sent    west    Ether(dst=33:33:00:01:00:02)/IPv6(src=fe80::7, dst=ff02::1:2)
    ...    UDP(sport=546, dport=547)/${question}(trid=${id})/DHCP6OptElapsedTime()
    Then A Frame Arrives    east    ${EAST_OUT}/IPv6(src=${EAST_IP6}, dst=${TG_EAST_IP6})/UDP(dport=547)
    ...    DHCP6_RelayForward(linkaddr=${WEST_IP6}, peeraddr=fe80::7)/DHCP6OptIfaceId()
    ...    DHCP6OptRelayMsg()/${question}(trid=${id})
    When A Forbidden DHCP Reply Is Sent    east    Ether()/IPv6(src=2001:2:0:2::9, dst=${EAST_IP6})
    ...    ${relay}/${answer}(trid=0xbad)/DHCP6OptPref()
    And A DHCP Reply Is Sent    east    Ether()/IPv6(src=${TG_EAST_IP6}, dst=${EAST_IP6})
    ...    ${relay}/${answer}()/DHCP6OptPref(prefval=7)
    Then A Frame Arrives    west    Ether(src=${WEST_MAC})/IPv6(dst=fe80::7)/UDP(dport=546)
    ...    ${answer}(trid=${id})/DHCP6OptPref(prefval=7)
