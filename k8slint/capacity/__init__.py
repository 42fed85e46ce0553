"""`k8slint plan`: whether the workloads fit the nodes and the quotas, and who suffers first."""
