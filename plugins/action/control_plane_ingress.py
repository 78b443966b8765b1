from ..modules.control_plane_ingress import MODULE
from ..plugin_utils._local_action import LocalAction


class ActionModule(LocalAction):
    module = MODULE
