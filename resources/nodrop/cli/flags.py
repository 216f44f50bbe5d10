"""The flags that stand for a run's options."""

import argparse

from nodrop.duts import DUTS
from nodrop.generators import GENERATORS
from nodrop.model.options import VIRTUAL_DEFAULTS, Options, short_name

_METAVARS = {
    "topology": "FILE",
    "dut": "|".join(DUTS),
    "generator": "|".join(GENERATORS),
    "nic": "MODEL",
    "driver": "NAME",
    "results": "DIR",
    "build": "LABEL",
    "profile": "FILE",
    "tunables": "PAIRS",
    "guest": "qemu|docker|lxc|process",
    "guest_image": "IMAGE",
    "forwarder": "testpmd|l3fwd|vpp|linux-bridge|linux-direct",
    "cpu_sharing": "refuse|allow",
    "owner": "NAME",
    "goals": "long|repeated",
    "start": "earlier|cold",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the testbed and the measurement (rates are totals of both directions)")
    for name, field in Options.model_fields.items():
        short = short_name(name)
        in_lab = f"; {VIRTUAL_DEFAULTS[name]} in the virtual lab" if name in VIRTUAL_DEFAULTS else ""
        default = "" if field.default in (None, "") else f" (default: {field.default}{in_lab})"
        group.add_argument(
            f"--{short.replace('_', '-')}",
            dest=name,
            metavar=_METAVARS.get(name) or name.removeprefix(short).strip("_").upper() or "N",
            help=f"{field.description}{default}".replace("%", "%%"),
        )


def read_options(args: argparse.Namespace) -> Options:
    return Options(
        **{name: value for name in Options.model_fields if (value := getattr(args, name)) is not None}
    )
