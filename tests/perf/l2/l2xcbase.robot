*** Settings ***
Documentation       Two ports are cross-connected: Ethernet checks, but no MAC lookup.

Resource            nodrop/keywords/performance.resource

Test Teardown       Tear Down The Testbed
Test Template       Benchmark A Scenario

Test Tags           ETH    L2XCFWD    BASE    L2XCBASE
...                 PERFTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
64B-1c-eth-l2xcbase-ndrpdr
    [Tags]    64B    1C    NDRPDR    VSPERF    phy2phy_tput
    eth-l2xcbase    64B    1    ndrpdr

64B-2c-eth-l2xcbase-ndrpdr
    [Tags]    64B    2C    NDRPDR
    eth-l2xcbase    64B    2    ndrpdr

64B-4c-eth-l2xcbase-ndrpdr
    [Tags]    64B    4C    NDRPDR
    eth-l2xcbase    64B    4    ndrpdr

IMIX-1c-eth-l2xcbase-ndrpdr
    [Tags]    IMIX    1C    NDRPDR
    eth-l2xcbase    IMIX    1    ndrpdr

1518B-1c-eth-l2xcbase-ndrpdr
    [Tags]    1518B    1C    NDRPDR
    eth-l2xcbase    1518B    1    ndrpdr

9000B-1c-eth-l2xcbase-ndrpdr
    [Tags]    9000B    1C    NDRPDR
    eth-l2xcbase    9000B    1    ndrpdr

64B-1c-eth-l2xcbase-mrr
    [Tags]    64B    1C    MRR
    eth-l2xcbase    64B    1    mrr

64B-2c-eth-l2xcbase-mrr
    [Tags]    64B    2C    MRR
    eth-l2xcbase    64B    2    mrr

64B-4c-eth-l2xcbase-mrr
    [Tags]    64B    4C    MRR
    eth-l2xcbase    64B    4    mrr

IMIX-1c-eth-l2xcbase-mrr
    [Tags]    IMIX    1C    MRR
    eth-l2xcbase    IMIX    1    mrr

1518B-1c-eth-l2xcbase-mrr
    [Tags]    1518B    1C    MRR
    eth-l2xcbase    1518B    1    mrr

9000B-1c-eth-l2xcbase-mrr
    [Tags]    9000B    1C    MRR
    eth-l2xcbase    9000B    1    mrr

64B-1c-eth-l2xcbase-continuous
    [Tags]    64B    1C    CONTINUOUS    VSPERF    phy2phy_cont
    eth-l2xcbase    64B    1    continuous

64B-1c-eth-l2xcbase-back2back
    [Tags]    64B    1C    BACK2BACK    VSPERF
    eth-l2xcbase    64B    1    back2back

64B-1c-eth-l2xcbase-cpuload
    [Tags]    64B    1C    CPULOAD    VSPERF    phy2phy_cpu_load
    eth-l2xcbase    64B    1    cpuload

64B-1c-eth-l2xcbase-memload
    [Tags]    64B    1C    MEMLOAD    VSPERF    phy2phy_mem_load
    eth-l2xcbase    64B    1    memload
