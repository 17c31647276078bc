#pragma once

#include "attribute/pipeline/regroup.hpp"
#include "live/calls/live_request.hpp"
#include "live/model/live_model.hpp"

// The weights for tracing and those for the other calls stay loaded side by side only while each takes under a tenth of
// the budget.

namespace mechgraph {

/// What `serve` is given beside its folder.
struct CallSettings {
  LiveSettings live;
  /// The runs of the transcoders that trace prompts, unless the folder itself has them.
  Path transcoders;
  /// Where graphs go.
  Path graphs;

  Options options();
};

struct LiveAnswer {
  Json json;
  /// Arrays, end to end. The JSON says what they are.
  std::string bytes;
};

/// Answers calls about a run, a set of runs or a folder of graphs, with the weights kept loaded between them. It does
/// no work of its own: each call goes to the code of the command of that name. For one rank, and its main thread.
class LiveCalls {
 public:
  /// Loads no weights. Refuses any other folder.
  LiveCalls(const Path& folder, CallSettings settings, DeviceFor device_for);

  /// A failure is an answer too, with `error` and its `kind`: input, stopped or failure. `member` is the run of a set
  /// that a request without one is about.
  LiveAnswer answer(std::string_view request, const std::string& member = "");

  /// Null for a folder of graphs.
  LiveModel* model() { return model_ ? &*model_ : nullptr; }
  /// Where the graphs are, or will be. Empty if there are no transcoders.
  const Path& graphs() const { return graphs_; }
  /// The folders of the runs that name the graphs' features.
  std::vector<Path> transcoder_runs() const;

 private:
  LiveAnswer dispatch(const LiveRequest& request);
  /// With the runs as their files are now.
  LiveModel& runs();
  /// The settings of the folder of graphs, or for a new one those of the transcoders' runs.
  AttributeSettings graph_settings() const;
  TracingModel& tracing(const AttributeSettings& settings);

  LiveAnswer names(const LiveRequest& request);
  LiveAnswer probe(const LiveRequest& request);
  LiveAnswer feature(const LiveRequest& request);
  LiveAnswer lens(const LiveRequest& request);
  LiveAnswer steer(const LiveRequest& request);
  LiveAnswer rename(const LiveRequest& request);
  LiveAnswer attribute(const LiveRequest& request);
  LiveAnswer regroup(const LiveRequest& request);

  CallSettings settings_;
  DeviceFor device_for_;
  std::optional<LiveModel> model_;
  /// Counts how often the runs were opened anew, so that a caller knows when its names are old.
  Index revision_ = 0;
  Path graphs_;
  std::optional<TracingModel> tracing_;
  Precision tracing_precision_ = Precision::automatic;
};

}  // namespace mechgraph
