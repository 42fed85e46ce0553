"""The admission plug-ins whose policies can stand in the input: LimitRanger, ResourceQuota and PodSecurity."""
