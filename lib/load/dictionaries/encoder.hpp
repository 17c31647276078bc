#pragma once

#include "engine/dictionary/pass_plan.hpp"
#include "load/dictionaries/locate.hpp"

namespace mechgraph {

PassMember pass_member(const PretrainedDictionary& dictionary, const Device& device);

}  // namespace mechgraph
