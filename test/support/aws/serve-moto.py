"""Serves moto on loopback, at the port given, with state machines that really run."""

import copy
import sys

from moto.core.config import default_user_config
from moto.server import main
from moto.stepfunctions.models import StateMachine

default_user_config["stepfunctions"].update(execute_state_machine=True)

# Starting an execution deep-copies the machine with its earlier executions, whose locks cannot be copied.
StateMachine.__deepcopy__ = lambda machine, _memo: copy.copy(machine)

main(["--host", "127.0.0.1", "--port", sys.argv[1]])
