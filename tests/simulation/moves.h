/* A shoot's objects go and come back while MCM is stopped: in a migration, a restore as Velero does it, or a restore of
 * etcd. Its VMs and Nodes must survive that. */
#pragma once

void moves_back_up(void);   /* etcd, for the next restore of it */
void moves_begin_one(void); /* and waits for its end */
