---
__cdi_text: "{{ lookup('ansible.builtin.template', 'spec.yaml.j2', template_vars={'spec': __cdi_plan.spec}) }}"
__cdi_file:
  path: "{{ __cdi_plan.path }}"
  state: "{{ __cdi_plan.state }}"
  content: "{{ __cdi_text if __cdi_plan.spec else '' }}"
__cdi_runtimes: "{{ __cdi_configured.runtimes | default(probe_node.facts.npufleet_host.runtimes) }}"
