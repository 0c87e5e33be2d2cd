---
__transport_spec_template: "{{ role_path | dirname }}/cdi/templates/spec.yaml.j2"
__transport_spec_variables:
  spec: "{{ __transport_plan.spec }}"
__transport_rendered:
  source_ports:
    path: "{{ __transport_plan.paths.source_ports }}"
    content: "{{ lookup('ansible.builtin.template', 'MultiQpSrcPort.cfg.j2') }}"
  environment:
    path: "{{ __transport_plan.paths.environment }}"
    content: "{{ lookup('ansible.builtin.template', 'transport.env.j2') }}"
  ucx:
    path: "{{ __transport_plan.paths.ucx }}"
    section: "{{ lookup('ansible.builtin.template', 'ucx.conf.j2') if __transport_plan.ucx else '' }}"
  spec:
    path: "{{ __transport_plan.paths.spec }}"
    content: "{{ lookup('ansible.builtin.template', __transport_spec_template, template_vars=__transport_spec_variables) }}"
