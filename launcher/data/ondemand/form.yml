---
# Set this to the name of your file in /etc/ood/config/clusters.d.
cluster: "*"

attributes:
  image:
    label: Image
    help: A SIF's path, or a name from `berth image list`. It must have Jupyter.
    required: true
  directory:
    label: Directory
    help: The notebooks' directory. If empty, your home.
  gpus:
    widget: number_field
    label: GPUs
    value: 0
    min: 0

form:
  - image
  - directory
  - gpus
  - bc_num_hours
  - bc_account
  - bc_queue
