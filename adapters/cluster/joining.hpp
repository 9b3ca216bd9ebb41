#pragma once

#include "adapters/cluster/site_runner.hpp"
#include "adapters/data_folder.hpp"

// What a data folder goes through once, on its way into a cluster.

namespace skua::cluster {

/// Moves the folder's sites of a single node into the cluster, with their objects, and gives each of these
/// files of the folder the cluster's secret. It needs no Kafka for a folder that has joined. Throws a Problem
/// (Conflict), and changes nothing, if the cluster has another site under one of the names.
void join(const Commons& commons, const DataFolder& folder, const std::vector<std::string_view>& secrets);

/// Throws a Problem (Conflict) if a site in the folder is part of a cluster.
void refuse_cluster_folder(const DataFolder& folder);

}  // namespace skua::cluster
