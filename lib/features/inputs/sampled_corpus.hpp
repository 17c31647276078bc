#pragma once

#include "job/cost/job_cost.hpp"
#include "job/ranks/communicator.hpp"
#include "load/corpus/sampled_text.hpp"
#include "load/models/pretrained.hpp"

// An end of text within a document starts another text, as in a packed row. The text is stored only in the activations,
// and another processor or number of threads writes other text. Each rank holds all of it, at 4 bytes a token.

namespace mechgraph {

/// Collective. Has the model write the documents from BOS at temperature 1, a shard at a time on each rank. Each
/// document has random numbers of its own. Every rank gets all. `model` may lack its later blocks, and `vocabulary` is
/// its tokenizer's.
Ragged<TokenId> write_sampled_text(const Communicator& comm, const PretrainedModel& model, Index vocabulary,
                                   const SampledText& text, const Device& device);

/// Looks for all of the model's files, and refuses a model that does not fit whole.
Work sampling_work(const PretrainedModel& files, const SampledText& text, const Machine& machine);

}  // namespace mechgraph
