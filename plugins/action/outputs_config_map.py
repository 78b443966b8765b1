from ..modules.outputs_config_map import MODULE
from ..plugin_utils._local_action import LocalAction


class ActionModule(LocalAction):
    module = MODULE
