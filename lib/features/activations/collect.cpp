#include "features/activations/collect.hpp"

#include <cmath>
#include <future>

#include <set>
#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/activations/part.hpp"
#include "io/json_parser.hpp"
#include "load/corpus/token_stream.hpp"

namespace mechgraph {
namespace {

/// A round, and the plans that still need it.
struct DueRound {
  Round round;
  StreamCursor next;
  std::vector<Index> plans;
};

/// This rank's share of a round, encoded for one plan.
struct EncodedRound {
  Index plan;
  Slice slice;
  /// A flattened Reconstruction for each segment.
  Ragged<double> sums;
  /// The round's tokens over all ranks.
  Index tokens = 0;
  StreamCursor next;
  Index masked = 0;
};

std::vector<EncodedRound> encode_round(const DueRound& due, const std::vector<CollectionPlan>& plans,
                                       const Markers& markers, const EncodeFunction& encode, Progress& progress) {
  const Round& round = due.round;
  Slice text{.first_position = round.mine.empty() ? 0 : round.mine.front().start.position};
  for (const Segment& segment : round.mine) text.add_documents(segment.documents, markers);
  std::vector<EncodedRound> all;
  std::vector<Index> members;
  for (const Index plan : due.plans) {
    all.push_back({.plan = plan, .slice = text, .tokens = round.tokens, .next = due.next});
    members.push_back(plans[plan].member);
  }
  Texts texts;
  for (const Segment& segment : round.mine) texts.push_back(&segment.documents);
  encode(texts, members, [&](Index number, const std::vector<Encoded>& encoded) {
    const Segment& segment = round.mine[number];
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (const Index row : encoded[i].high_norm_rows)
        all[i].slice.high_norm_positions.push_back(segment.start.position + row);
      all[i].slice.codes.append(encoded[i].codes);
      all[i].masked += encoded[i].masked;
      all[i].sums.push_back(encoded[i].reconstruction.flatten());
    }
    progress.update(due.next.position - round.tokens +
                    round.tokens * all.front().slice.codes.rows() / std::ssize(text.tokens));
  });
  return all;
}

/// Collective. The plans may have stopped at different places, so a round ends where another of them joins in.
DueRound next_due_round(TokenStream& stream, const std::vector<StreamCursor>& starts, RoundShape shape) {
  DueRound due;
  for (Index plan = 0; plan < std::ssize(starts); ++plan) {
    if (starts[plan].position <= stream.cursor().position) {
      due.plans.push_back(plan);
    } else {
      shape.end = std::min(shape.end, starts[plan].position);
    }
  }
  due.round = stream.next_round(shape);
  due.next = stream.cursor();
  return due;
}

/// Collective. The next round's tokens for each rank: the least that any rank asks for.
Index paced_tokens(const Communicator& comm, const Pace& pace, const std::vector<EncodedRound>& encoded,
                   double seconds) {
  const Index tokens = encoded.front().tokens;
  // Every rank holds the ids of a whole round.
  Index bytes = tokens * Index{sizeof(TokenId)};
  for (const EncodedRound& each : encoded)
    bytes += each.slice.codes.total() * Index{sizeof(Activation)} + each.slice.codes.rows() * 16;
  return comm.min(pace.next_round_tokens(ceil_div(tokens, comm.size()), seconds, bytes));
}

class Collector {
 public:
  Collector(const CollectionPlan& plan, Index vocabulary_size)
      : out_(plan.out),
        comm_(plan.out->comm()),
        plan_(plan),
        manifest_{plan.fingerprint, plan.d_sae, {}, std::vector<Index>(vocabulary_size)} {}

  /// Collective. Takes over the finished parts, and returns where they end.
  StreamCursor resume();
  /// Collective.
  void add_part(const EncodedRound& round);
  /// Collective.
  void finish(const Tokenizer& tokenizer);

 private:
  void count(const std::vector<TokenId>& tokens);

  Output* out_;
  Communicator comm_;
  CollectionPlan plan_;
  /// Only the root's list of parts is complete. Until `finish`, each rank has its own share of the token counts.
  Manifest manifest_;
  Index parts_ = 0;
  Reconstruction reconstruction_;  ///< on the root
};

void Collector::count(const std::vector<TokenId>& tokens) {
  for (const TokenId token : tokens) {
    if (token >= std::ssize(manifest_.token_counts))
      bad_input("a part in {} is damaged", (out_->folder() / plan_.folder).string());
    ++manifest_.token_counts[token];
  }
}

StreamCursor Collector::resume() {
  StreamCursor cursor;
  comm_.on_root([&] {
    for (; out_->files().has(plan_.folder / part_name(parts_)); ++parts_) {
      const PartReader part(out_->folder() / plan_.folder / part_name(parts_));
      const std::string where = part.file().path();
      const Json json = parse_json(part.file().text_attribute("progress").value_or(""), where);
      const JsonFields record(json, where);
      manifest_.parts.push_back(PartInfo::from_json(record));
      cursor = {record.get<Index>("next_shard"), record.get<Index>("next_segment"), cursor.position + part.tokens()};
      reconstruction_ = Reconstruction::unflatten(part.file().read<double>("reconstruction"));
      count(part.read_tokens({0, part.tokens()}, 0).tokens);
    }
  });
  parts_ = comm_.broadcast_value(parts_);
  return comm_.broadcast_value(cursor);
}

void Collector::add_part(const EncodedRound& round) {
  const Slice& slice = round.slice;
  const StreamCursor& next = round.next;
  const Index first_position = next.position - round.tokens;
  count(slice.tokens);
  // Segment by segment, so that the rounding is the same on any number of ranks.
  const Ragged<double> sums = comm_.all_gather(round.sums);
  for (Index i = 0; i < sums.rows(); ++i) reconstruction_.add(Reconstruction::unflatten(sums[i]));

  PartInfo info{part_name(parts_++),
                first_position,
                round.tokens,
                comm_.sum(std::ssize(slice.document_starts)),
                comm_.sum(slice.codes.total()),
                slice.checksum(),
                comm_.sum(round.masked)};
  comm_.sum_in_place(std::span(&info.checksum, 1));
  manifest_.parts.push_back(info);
  Json record = info.to_json();
  record.update({{"next_shard", next.shard}, {"next_segment", next.segment}});

  Hdf5Writer file(comm_, out_->target(plan_.folder / info.file, plan_.fingerprint), part_format);
  write_part(file, slice);
  file.write("reconstruction", comm_.is_root() ? reconstruction_.flatten() : std::vector<double>());
  file.set_attribute("d_sae", plan_.d_sae);
  file.set_attribute("fingerprint", plan_.fingerprint);
  file.set_attribute("progress", record.dump());
  file.commit();
}

void Collector::finish(const Tokenizer& tokenizer) {
  comm_.sum_in_place(manifest_.token_counts);
  comm_.on_root([&] {
    if (manifest_.parts.empty()) bad_input("the corpus is empty: its text has no tokens");
    manifest_.inputs = plan_.inputs;
    manifest_.health = plan_.health;
    const PartInfo total = manifest_.total();
    manifest_.outliers = total.tokens - total.masked - std::llround(reconstruction_.tokens);
    if (const double share = reconstruction_.explained_variance(); !std::isnan(share)) {
      manifest_.explained_variance = share;
    }
    write_json(out_->target(plan_.folder / vocabulary_file, plan_.fingerprint), tokenizer.vocabulary());
    write_json(out_->target(plan_.folder / manifest_file, plan_.fingerprint), manifest_.to_json());
  });
}

}  // namespace

CostlyFiles costly_activations(const Path& folder, std::string fingerprint, std::string if_foreign) {
  return {folder / "*", std::move(fingerprint), std::move(if_foreign), {folder / manifest_file}};
}

Stage collection_stage(const Output& out, const Path& folder, const std::string& fingerprint) {
  // What follows a gap cannot be joined on, since this attempt may cut its parts elsewhere.
  Stage stage{.name = "collect", .file = folder / manifest_file, .fingerprint = fingerprint, .has_ordered_parts = true};
  if (!out.comm().is_root()) return stage;
  std::vector<std::string> there;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(out.folder() / folder, absent)) {
    const Path name = entry.path().filename();
    if (name.string().starts_with("part-") && name.extension() == ".h5") there.push_back(name);
  }
  std::set<std::string, decltype(&natural_less)> parts(there.begin(), there.end(), natural_less);
  Index count = std::ssize(there);
  try {
    const Path file = out.folder() / stage.file;
    count = std::ssize(Manifest::from_json({read_json(file), file.string()}).parts);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): without a sound manifest, the stage is due
  }
  for (Index number = 0; number < count; ++number) parts.insert(part_name(number));
  for (const std::string& name : parts) stage.parts.push_back(folder / name);
  stage.parts.push_back(folder / vocabulary_file);
  return stage;
}

void collect(const std::vector<CollectionPlan>& plans, const Corpus& corpus, const Tokenizer& tokenizer,
             const EncodeFunction& encode, const Pace& pace) {
  const Communicator& comm = plans.front().out->comm();
  std::vector<Collector> collectors;
  std::vector<StreamCursor> starts;
  starts.reserve(plans.size());
  for (const CollectionPlan& plan : plans) starts.push_back(collectors.emplace_back(plan, tokenizer.size()).resume());
  const StreamCursor start = std::ranges::min(starts, {}, &StreamCursor::position);
  if (start.position > 0) note(fmt::format("collect: resuming after {} tokens", with_commas(start.position)));
  TokenStream stream(comm, corpus, start);
  Progress progress("collect", "tokens", 0, start.position);
  std::vector<EncodedRound> unwritten;
  const auto write = [&] {
    for (const EncodedRound& round : std::exchange(unwritten, {})) collectors[round.plan].add_part(round);
  };
  RoundShape shape{pace.first_round_tokens(), pace.joined_shards};
  DueRound due = next_due_round(stream, starts, shape);
  while (due.round.tokens > 0 && !comm.any(stop_requested())) {
    progress.set_total(stream.estimated_tokens());
    const Stopwatch stopwatch;
    auto encoding = std::async(pace.overlaps ? std::launch::async : std::launch::deferred,
                               [&] { return encode_round(due, plans, corpus.markers(), encode, progress); });
    write();
    DueRound following = next_due_round(stream, starts, shape);
    unwritten = comm.agreed([&] { return encoding.get(); });
    shape.tokens_per_rank = paced_tokens(comm, pace, unwritten, stopwatch.seconds());
    due = std::move(following);
  }
  write();
  if (due.round.tokens > 0) throw Stopped();
  for (Collector& collector : collectors) collector.finish(tokenizer);
}

}  // namespace mechgraph
