---
npufleet_expect: {generation: A2, npu_count: 8, device_fabric: true}

# Port 0 of a2-01 gets 10.20.0.11, and port 7 of a2-02 gets 10.20.7.12.
hccn_rails:
  - {subnet: 10.20.0.0/24, gateway: 10.20.0.1}
  - {subnet: 10.20.1.0/24, gateway: 10.20.1.1}
  - {subnet: 10.20.2.0/24, gateway: 10.20.2.1}
  - {subnet: 10.20.3.0/24, gateway: 10.20.3.1}
  - {subnet: 10.20.4.0/24, gateway: 10.20.4.1}
  - {subnet: 10.20.5.0/24, gateway: 10.20.5.1}
  - {subnet: 10.20.6.0/24, gateway: 10.20.6.1}
  - {subnet: 10.20.7.0/24, gateway: 10.20.7.1}
hccn_defaults: {pfc: [4], dscp_to_tc: {33: 2}}
