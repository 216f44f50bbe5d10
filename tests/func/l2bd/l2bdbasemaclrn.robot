*** Settings ***
Documentation       A bridge floods to unknown stations, learns where they are, and keeps to its VLAN.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           BASE    L2BDMACLRN
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
eth2p-eth-l2bdbasemaclrn-func
    [Tags]    ETH
    Given A Bridge    west    east
    And The DUT Is Started
    When A Frame Is Sent    west    ${EASTWARD}/${EASTWARD4}
    Then A Frame Arrives    east    ${EASTWARD}/${EASTWARD4}
    # The bridge has learnt that this station is on the sender's own side.
    When A Forbidden Frame Is Sent    west    Ether(src=02:aa:00:00:00:02, dst=${WEST_STATION})/${EASTWARD4}
    Then Frames Are Switched Both Ways

eth2p-dot1q-l2bdbasemaclrn-func
    [Tags]    DOT1Q
    Given A Subinterface    tagged    east    Dot1Q(vlan=10)
    And A Bridge    west    tagged
    And The DUT Is Started
    When A Forbidden Frame Is Sent    east    ${WESTWARD}/Dot1Q(vlan=11)/${WESTWARD4}
    And A Forbidden Frame Is Sent    east    ${WESTWARD}/${WESTWARD4}
    Then Frames Are Switched Both Ways    east=Dot1Q(vlan=10)

eth2p-dot1ad-l2bdbasemaclrn-func
    [Tags]    DOT1AD
    Given A Subinterface    tagged    east    Dot1AD(vlan=10)/Dot1Q(vlan=200)
    And A Bridge    west    tagged
    And The DUT Is Started
    When A Forbidden Frame Is Sent    east    ${WESTWARD}/Dot1AD(vlan=11)/Dot1Q(vlan=200)/${WESTWARD4}
    And A Forbidden Frame Is Sent    east    ${WESTWARD}/Dot1AD(vlan=10)/Dot1Q(vlan=201)/${WESTWARD4}
    Then Frames Are Switched Both Ways    east=Dot1AD(vlan=10)/Dot1Q(vlan=200)
