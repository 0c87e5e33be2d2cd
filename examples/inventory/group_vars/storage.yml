---
transport_devices: [mlx5_0, mlx5_1]
