"""Every private name of Faust and aiokafka that the worker uses. Both are pinned; the fault tests guard an upgrade.

Faust keeps the group, the assignment, the agents and the table's recovery. Its message loop and its acknowledgements
are replaced: the one costs four tasks a message, and the other commits what was never written. In their place
`Consumer.poll` is told where each partition must go on, so nothing that a rebalance drops or repeats can do harm.
"""

from monitor.worker.driver.app import App, GroupMember
from monitor.worker.driver.consumer import Consumer
from monitor.worker.driver.producer import Outgoing, send

__all__ = ["App", "Consumer", "GroupMember", "Outgoing", "send"]
