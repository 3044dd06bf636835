---
name: Jupyter in a container
category: Interactive Apps
subcategory: Servers
role: batch_connect
description: |
  Starts JupyterLab, or else the notebook server, from a container image, through berth.
