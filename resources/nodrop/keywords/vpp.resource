*** Settings ***
Documentation       Keywords that configure VPP by hand. With another DUT they skip the test.
...
...                 ``node`` names a DUT of the topology; the default is the first.

Library             nodrop.libraries.Vpp


*** Keywords ***
VPP CLI
    [Documentation]    Runs a CLI line and returns its output. Fails if VPP refuses it.
    [Arguments]    ${line}    ${node}=${None}
    ${output}=    Send VPP Command    ${line}    ${node}
    RETURN    ${output}

VPP API
    [Documentation]    Sends a message and returns the reply as a dictionary, or for a dump as a list of them.
    ...    Fails if VPP refuses it. Each ``field=value`` is converted to the field's type: give enums
    ...    by name, join flags with ``|``, and pass nested values as dictionary or list variables.
    [Arguments]    ${message}    @{}    ${node}=${None}    &{fields}
    ${reply}=    Send VPP Message    ${message}    ${fields}    ${node}
    RETURN    ${reply}

VPP Interface Index
    [Documentation]    Returns the ``sw_if_index`` of ``west``, ``east`` or an interface that the test made.
    [Arguments]    ${name}    ${node}=${None}
    ${index}=    Find VPP Interface    ${name}    ${node}
    RETURN    ${index}
