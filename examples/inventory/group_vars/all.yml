---
ansible_become: true
ansible_pipelining: true
