from ..modules.address_info import MODULE
from ..plugin_utils._local_action import LocalAction


class ActionModule(LocalAction):
    module = MODULE
