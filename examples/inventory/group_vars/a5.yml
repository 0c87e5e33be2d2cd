---
npufleet_expect: {generation: A5, npu_count: 8}
ranktable_quarantine: true
transport_devices: {near_npu: true}
