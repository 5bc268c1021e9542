# Two processes of one thread each, on a machine without a GPU.
# MULTI_GPU selects torch's own launcher, which needs no MPI; the processes then find no GPU and use gloo.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"
