#pragma once

#include "engine/codes/dictionary_scores.hpp"
#include "job/document/document.hpp"

namespace mechgraph {

/// The result of `train` for one dictionary or a set, which lies in `folder`.
Document training_document(const std::vector<TrainedDictionary>& trained, const Path& folder);

Document evaluation_document(const DictionaryEvaluation& evaluation);

}  // namespace mechgraph
