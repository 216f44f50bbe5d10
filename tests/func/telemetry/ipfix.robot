*** Settings ***
Documentation       VPP reports the flows that it routes to the east, and neither those that it routes to the west nor
...                 those that it drops. The flowprobe plugin takes the place of the classifier reports that CSIT
...                 used.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE    IPFIX    ONLY_VPP
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${EXPORTER}     set ipfix exporter collector ${TG_WEST_IP4} src ${WEST_IP4} path-mtu 1450 template-interval 1


*** Test Cases ***
eth2p-ethip4-ip4base-ip4ipfixbase-func
    [Tags]    IP4FWD
    Given VPP Is Started
    And VPP Routes IPv4
    And Flows To The East Are Exported    ip4
    When A Frame Is Sent    east    Ether()/${WESTWARD4}
    And A Forbidden Frame Is Sent    west    Ether()/IP(src=${WEST_HOST4}, dst=198.19.255.1)/UDP()
    And A Frame Is Sent    west    Ether()/${EASTWARD4}/Payload(size=100)
    Then One Flow Is Exported    west    ${WEST_OUT}/IP(src=${WEST_IP4}, dst=${TG_WEST_IP4})/UDP(dport=4739)
    ...    sourceIPv4Address=${WEST_HOST4}    destinationIPv4Address=${EAST_HOST4}    protocolIdentifier=17
    ...    sourceTransportPort=1024    destinationTransportPort=5000    packetDeltaCount=1    octetDeltaCount=128

eth2p-ethip6-ip6base-ip6ipfixbase-func
    [Tags]    IP6FWD
    Given VPP Is Started
    And VPP Routes IPv4
    And VPP Routes IPv6
    And Flows To The East Are Exported    ip6
    When A Frame Is Sent    east    Ether()/${WESTWARD6}
    And A Forbidden Frame Is Sent    west    Ether()/IPv6(src=${WEST_HOST6}, dst=2001:2:0:ff::1)/UDP()
    And A Frame Is Sent    west    Ether()/${EASTWARD6}/Payload(size=100)
    Then One Flow Is Exported    west    ${WEST_OUT}/IP(src=${WEST_IP4}, dst=${TG_WEST_IP4})/UDP(dport=4739)
    ...    sourceIPv6Address=${WEST_HOST6}    destinationIPv6Address=${EAST_HOST6}    protocolIdentifier=17
    ...    sourceTransportPort=1024    destinationTransportPort=5000    packetDeltaCount=1    octetDeltaCount=148


*** Keywords ***
Flows To The East Are Exported
    [Documentation]    A record for each packet, to a collector in the west.
    [Arguments]    ${family}
    VPP Is Told
    ...    ${EXPORTER}
    ...    flowprobe params record l3 l4 active 0 passive 0
    ...    flowprobe feature add-del east ${family} tx
    # Wakes the exporter, which went to sleep for 5 s when it had nothing to report.
    VPP CLI    ${EXPORTER}
