*** Settings ***
Documentation       A bridge domain switches by static MAC addresses, without learning or flooding.

Resource            nodrop/keywords/performance.resource

Test Teardown       Tear Down The Testbed
Test Template       Benchmark A Scenario

Test Tags           ETH    L2BDMACSTAT
...                 PERFTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
64B-1c-eth-l2bdbasemacstat-ndrpdr
    [Tags]    64B    1C    NDRPDR    BASE
    eth-l2bdbasemacstat    64B    1    ndrpdr

64B-1c-eth-l2bdscale10kmacstat-ndrpdr
    [Tags]    64B    1C    NDRPDR    SCALE    FIB_10K
    eth-l2bdscale10kmacstat    64B    1    ndrpdr

64B-1c-eth-l2bdscale100kmacstat-ndrpdr
    [Tags]    64B    1C    NDRPDR    SCALE    FIB_100K
    eth-l2bdscale100kmacstat    64B    1    ndrpdr

64B-1c-eth-l2bdscale1mmacstat-ndrpdr
    [Tags]    64B    1C    NDRPDR    SCALE    FIB_1M
    eth-l2bdscale1mmacstat    64B    1    ndrpdr
