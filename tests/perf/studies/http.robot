*** Settings ***
Documentation       wrk fetches a small page from a server on the DUT's own TCP stack: on a new connection each
...                 time (cps), or on kept ones (rps). ``nodrop study http`` also sweeps the cores.

Resource            nodrop/keywords/studies.resource

Test Teardown       Tear Down The Testbed
Test Template       Measure A Point Of A Study

Test Tags           STUDY    TCP    HTTP    PERFTEST    HW_ENV    VM_ENV


*** Test Cases ***
http-cps-50conn-nginx-1c
    http    mode=cps    connections=50    server=nginx    cores=1

http-rps-50conn-nginx-1c
    http    mode=rps    connections=50    server=nginx    cores=1

http-rps-50conn-builtin-1c
    http    mode=rps    connections=50    server=builtin    cores=1
