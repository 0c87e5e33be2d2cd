---
__repair_scheduler_host: "{{ __repair_run.scheduler_host or inventory_hostname }}"
__repair_due: "{{ __repair_there if __repair_run.scheduler_host else __repair_here }}"
