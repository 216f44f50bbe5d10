*** Settings ***
Documentation       The DUT replaces one or two VLAN tags by one or two others. It pops them at one subinterface and
...                 pushes them at the other, which every DUT can do; VPP's own translate operations are not used.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           FEATURE
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${ONE_TAG}          Dot1Q(vlan=10)
${OTHER_TAG}        Dot1Q(vlan=20)
${TWO_TAGS}         Dot1AD(vlan=100)/Dot1Q(vlan=10)
${OTHER_TAGS}       Dot1AD(vlan=200)/Dot1Q(vlan=20)


*** Test Cases ***
eth2p-dot1q-l2xcbase-vlantrans11-func
    [Tags]    DOT1Q    L2XCFWD
    Given A Subinterface    old    west    ${ONE_TAG}
    And A Subinterface    new    east    ${OTHER_TAG}
    And A Cross-Connect    old    new
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    ${EASTWARD}/${OTHER_TAG}/${EASTWARD4}
    Then Frames Are Switched Both Ways    west=${ONE_TAG}    east=${OTHER_TAG}

eth2p-dot1q--dot1ad-l2bdbasemaclrn-vlantrans12-func
    [Tags]    DOT1Q    DOT1AD    L2BDMACLRN
    Given A Subinterface    old    west    ${ONE_TAG}
    And A Subinterface    new    east    ${OTHER_TAGS}
    And A Bridge    old    new
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    ${EASTWARD}/${OTHER_TAGS}/${EASTWARD4}
    Then Frames Are Switched Both Ways    west=${ONE_TAG}    east=${OTHER_TAGS}

eth2p-dot1ad--dot1q-l2xcbase-vlantrans21-func
    [Tags]    DOT1Q    DOT1AD    L2XCFWD
    Given A Subinterface    old    west    ${TWO_TAGS}
    And A Subinterface    new    east    ${OTHER_TAG}
    And A Cross-Connect    old    new
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    ${EASTWARD}/${OTHER_TAG}/${EASTWARD4}
    Then Frames Are Switched Both Ways    west=${TWO_TAGS}    east=${OTHER_TAG}

eth2p-dot1ad-l2bdbasemaclrn-vlantrans22-func
    [Tags]    DOT1AD    L2BDMACLRN
    Given A Subinterface    old    west    ${TWO_TAGS}
    And A Subinterface    new    east    ${OTHER_TAGS}
    And A Bridge    old    new
    And The DUT Is Started
    When A Forbidden Frame Is Sent    west    ${EASTWARD}/${OTHER_TAGS}/${EASTWARD4}
    Then Frames Are Switched Both Ways    west=${TWO_TAGS}    east=${OTHER_TAGS}
