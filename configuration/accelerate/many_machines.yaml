# Start the same command on each machine, adding --machine_rank 0, 1, ... before -m.
# All machines must see the same --output-dir.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16 # on all machines together
main_process_ip: first-machine # change to the name or address of the machine of rank 0
main_process_port: 29500
rdzv_backend: static
mixed_precision: bf16
