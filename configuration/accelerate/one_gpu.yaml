# One GPU in mixed precision. GPUs older than Ampere need fp16 in place of bf16.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_processes: 1
mixed_precision: bf16
