#pragma once

#include "base/json.hpp"
#include "io/safetensors.hpp"

namespace mechgraph {

/// `metadata.mechgraph` of a cfg.json of any release, in today's form.
Json upgraded_training_record(Json record);

/// An array of a training's checkpoint of any release, in today's form. Refuses one that is missing or of another size.
void read_checkpoint_array(const SafetensorsFile& checkpoint, const std::string& name, std::span<float> values);

/// Whether the folder, or a member of its set, has a training's checkpoint but no config.ini. Format version 1 left
/// such folders, and its default precision was fp32.
bool has_checkpoint_without_config(const Path& folder);

}  // namespace mechgraph
