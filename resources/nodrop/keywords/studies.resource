*** Settings ***
Documentation       Keywords for studies: traffic that programs send between endpoints.
...
...                 A study's axes are given by name, such as ``pairs=16``. One that is left out has its
...                 first value.

Library             nodrop.libraries.Studies
Resource            nodrop/keywords/performance.resource


*** Keywords ***
Measure A Point Of A Study
    [Documentation]    The template of the bundled studies.
    [Arguments]    ${study}    &{values}
    Given The Endpoints Are Set Up For    ${study}    &{values}
    When The Endpoints Reach Each Other
    Then Their Traffic Is Measured

The Endpoints Are Set Up For
    [Documentation]    Starts the DUT and the endpoints. Skips the test if the DUT cannot run the study.
    [Arguments]    ${study}    &{values}
    Set Up Study    ${study}    &{values}

The Endpoints Reach Each Other
    [Documentation]    Proves that the traffic takes the intended path.
    Verify Study

Their Traffic Is Measured
    [Documentation]    Runs the traffic for the run's trial duration, and returns the figures as a dictionary.
    ${figures}=    Measure Study
    RETURN    ${figures}
