*** Settings ***
Documentation       A VXLAN tunnel from the DUT's east port to the generator takes frames with its own VNI only.

Resource            nodrop/keywords/functional.resource

Test Teardown       Tear Down The Functional Test

Test Tags           ENCAP    VXLAN    L2OVRLAY
...                 FUNCTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Variables ***
${FROM_PEER4}       Ether()/IP(src=${TG_EAST_IP4}, dst=${EAST_IP4})/UDP(sport=50000, dport=4789)
${FROM_PEER6}       Ether()/IPv6(src=${TG_EAST_IP6}, dst=${EAST_IP6})/UDP(sport=50000, dport=4789)


*** Test Cases ***
eth2p-ethip4vxlan-l2xcbase-func
    [Tags]    IP4UNRLAY    L2XCFWD
    Given An IP Link    east    ${EAST_IP4}/24    ${TG_EAST_IP4}
    And A VXLAN Tunnel    tunnel    east    ${EAST_IP4}    ${TG_EAST_IP4}    100
    And A Cross-Connect    west    tunnel
    And The DUT Is Started
    When A Frame Is Sent    west    ${EASTWARD}/${EASTWARD4}
    Then A Frame Arrives    east    ${EAST_OUT}/IP(src=${EAST_IP4}, dst=${TG_EAST_IP4})/UDP(dport=4789)
    ...    VXLAN(flags=Instance, vni=100)/${EASTWARD}/${EASTWARD4}
    When A Forbidden Frame Is Sent    east    ${FROM_PEER4}/VXLAN(flags=Instance, vni=101)/${WESTWARD}/${WESTWARD4}
    And A Frame Is Sent    east    ${FROM_PEER4}/VXLAN(flags=Instance, vni=100)/${WESTWARD}/${WESTWARD4}
    Then A Frame Arrives    west    ${WESTWARD}/${WESTWARD4}

eth2p-ethip6vxlan-l2bdbasemaclrn-func
    [Tags]    IP6UNRLAY    L2BDMACLRN
    Given An IP Link    east    ${EAST_IP6}/64    ${TG_EAST_IP6}
    And A VXLAN Tunnel    tunnel    east    ${EAST_IP6}    ${TG_EAST_IP6}    100
    And A Bridge    west    tunnel
    And The DUT Is Started
    When A Frame Is Sent    west    ${EASTWARD}/${EASTWARD4}
    Then A Frame Arrives    east    ${EAST_OUT}/IPv6(src=${EAST_IP6}, dst=${TG_EAST_IP6})/UDP(dport=4789)
    ...    VXLAN(flags=Instance, vni=100)/${EASTWARD}/${EASTWARD4}
    When A Forbidden Frame Is Sent    east    ${FROM_PEER6}/VXLAN(flags=Instance, vni=101)/${WESTWARD}/${WESTWARD4}
    And A Frame Is Sent    east    ${FROM_PEER6}/VXLAN(flags=Instance, vni=100)/${WESTWARD}/${WESTWARD4}
    Then A Frame Arrives    west    ${WESTWARD}/${WESTWARD4}
