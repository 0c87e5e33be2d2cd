---
__ranktable_moved: "moved to {{ __ranktable_result.moved[__ranktable_plan.path] | default('nowhere, as it was gone') }}"
__ranktable_kept: left in place; set ranktable_quarantine to move it aside
__ranktable_outcome: "{{ __ranktable_moved if __ranktable_plan.quarantine else __ranktable_kept }}"
