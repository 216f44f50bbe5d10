*** Settings ***
Documentation       A cross-connect passes every frame of a port, and only its own tags of a subinterface.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           BASE    L2XCFWD
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-eth-l2xcbase-func
    [Tags]    ETH
    Given A Cross-Connect    west    east
    And The DUT Is Started
    When A Frame Is Sent    west    Ether(dst=ff:ff:ff:ff:ff:ff)/ARP(psrc=${WEST_HOST4}, pdst=${EAST_HOST4})
    Then A Frame Arrives    east    Ether(dst=ff:ff:ff:ff:ff:ff)/ARP(psrc=${WEST_HOST4}, pdst=${EAST_HOST4})
    And Frames Are Switched Both Ways

eth2p-dot1q-l2xcbase-func
    [Tags]    DOT1Q
    Given A Subinterface    tagged    east    Dot1Q(vlan=10)
    And A Cross-Connect    west    tagged
    And The DUT Is Started
    When A Forbidden Frame Is Sent    east    ${WESTWARD}/Dot1Q(vlan=11)/${WESTWARD4}
    And A Forbidden Frame Is Sent    east    ${WESTWARD}/${WESTWARD4}
    Then Frames Are Switched Both Ways    east=Dot1Q(vlan=10)

eth2p-dot1ad-l2xcbase-func
    [Tags]    DOT1AD
    Given A Subinterface    tagged    east    Dot1AD(vlan=10)/Dot1Q(vlan=200)
    And A Cross-Connect    west    tagged
    And The DUT Is Started
    When A Forbidden Frame Is Sent    east    ${WESTWARD}/Dot1AD(vlan=11)/Dot1Q(vlan=200)/${WESTWARD4}
    And A Forbidden Frame Is Sent    east    ${WESTWARD}/Dot1AD(vlan=10)/Dot1Q(vlan=201)/${WESTWARD4}
    Then Frames Are Switched Both Ways    east=Dot1AD(vlan=10)/Dot1Q(vlan=200)
