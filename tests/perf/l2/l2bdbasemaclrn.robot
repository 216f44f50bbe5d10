*** Settings ***
Documentation       A bridge domain learns 508 MAC addresses and switches between them.

Resource            nodrop/keywords/performance.resource

Test Teardown       Tear Down The Testbed
Test Template       Benchmark A Scenario

Test Tags           ETH    L2BDMACLRN    BASE    L2BDBASE
...                 PERFTEST    HW_ENV    VM_ENV    2_NODE_SINGLE_LINK_TOPO    3_NODE_SINGLE_LINK_TOPO


*** Test Cases ***
64B-1c-eth-l2bdbasemaclrn-ndrpdr
    [Tags]    64B    1C    NDRPDR
    eth-l2bdbasemaclrn    64B    1    ndrpdr

64B-2c-eth-l2bdbasemaclrn-ndrpdr
    [Tags]    64B    2C    NDRPDR
    eth-l2bdbasemaclrn    64B    2    ndrpdr

64B-4c-eth-l2bdbasemaclrn-ndrpdr
    [Tags]    64B    4C    NDRPDR
    eth-l2bdbasemaclrn    64B    4    ndrpdr

IMIX-1c-eth-l2bdbasemaclrn-ndrpdr
    [Tags]    IMIX    1C    NDRPDR
    eth-l2bdbasemaclrn    IMIX    1    ndrpdr

1518B-1c-eth-l2bdbasemaclrn-ndrpdr
    [Tags]    1518B    1C    NDRPDR
    eth-l2bdbasemaclrn    1518B    1    ndrpdr

9000B-1c-eth-l2bdbasemaclrn-ndrpdr
    [Tags]    9000B    1C    NDRPDR
    eth-l2bdbasemaclrn    9000B    1    ndrpdr

64B-1c-eth-l2bdbasemaclrn-mrr
    [Tags]    64B    1C    MRR
    eth-l2bdbasemaclrn    64B    1    mrr

64B-2c-eth-l2bdbasemaclrn-mrr
    [Tags]    64B    2C    MRR
    eth-l2bdbasemaclrn    64B    2    mrr

64B-4c-eth-l2bdbasemaclrn-mrr
    [Tags]    64B    4C    MRR
    eth-l2bdbasemaclrn    64B    4    mrr

IMIX-1c-eth-l2bdbasemaclrn-mrr
    [Tags]    IMIX    1C    MRR
    eth-l2bdbasemaclrn    IMIX    1    mrr

1518B-1c-eth-l2bdbasemaclrn-mrr
    [Tags]    1518B    1C    MRR
    eth-l2bdbasemaclrn    1518B    1    mrr

9000B-1c-eth-l2bdbasemaclrn-mrr
    [Tags]    9000B    1C    MRR
    eth-l2bdbasemaclrn    9000B    1    mrr
