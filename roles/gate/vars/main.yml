---
# Ansible reads it even where `when` skips the whole gate.
__gate_is_offline: false
