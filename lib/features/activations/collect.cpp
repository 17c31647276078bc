#include "features/activations/collect.hpp"

#include <cmath>
#include <future>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/activations/part.hpp"
#include "text/token_stream.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// This rank's share of a round, encoded.
struct EncodedRound {
  Slice slice;
  /// A flattened Reconstruction for each segment.
  Ragged<double> sums;
  /// Over all ranks.
  Index tokens = 0;
  StreamCursor next;
};

EncodedRound encode_round(const Round& round, const StreamCursor& next, const EncodeFunction& encode,
                          Progress& progress) {
  EncodedRound done{.slice = {.first_position = round.mine.empty() ? 0 : round.mine.front().start.position},
                    .tokens = round.tokens,
                    .next = next};
  Slice& slice = done.slice;
  for (const Segment& segment : round.mine) slice.add_documents(segment.documents);
  for (const Segment& segment : round.mine) {
    const Encoded encoded = encode(segment.documents);
    slice.codes.append(encoded.codes);
    done.sums.push_back(encoded.reconstruction.flatten());
    progress.update(next.position - round.tokens + round.tokens * slice.codes.rows() / std::ssize(slice.tokens));
  }
  return done;
}

class Collector {
 public:
  Collector(const Communicator& comm, const CollectionPlan& plan, Index vocabulary_size)
      : comm_(comm), plan_(plan), manifest_{plan.fingerprint, plan.d_sae, {}, std::vector<Index>(vocabulary_size)} {}

  /// Collective. Takes over the finished parts, and returns where they end.
  StreamCursor resume();
  /// Collective.
  void add_part(const EncodedRound& round);
  /// Collective.
  void finish(const Tokenizer& tokenizer);

 private:
  void count(const std::vector<TokenId>& tokens);

  Communicator comm_;
  CollectionPlan plan_;
  /// Its list of parts is complete on the root. Until `finish`, each rank has its own share of the token counts.
  Manifest manifest_;
  Index parts_ = 0;
  Reconstruction reconstruction_;  ///< on the root
};

void Collector::count(const std::vector<TokenId>& tokens) {
  for (const TokenId token : tokens) {
    if (token >= std::ssize(manifest_.token_counts)) bad_input("a part in {} is damaged", plan_.folder.string());
    ++manifest_.token_counts[token];
  }
}

StreamCursor Collector::resume() {
  StreamCursor cursor;
  comm_.on_root([&] {
    make_folder(plan_.folder);
    fs::remove(plan_.folder / manifest_file);
    const std::vector<Path> found = list_parts(plan_.folder);
    for (; parts_ < std::ssize(found) && found[parts_].filename() == part_name(parts_); ++parts_) {
      const PartReader part(found[parts_]);
      const Json json = parse_json(part.file().text_attribute("progress").value_or(""), found[parts_].string());
      const JsonFields record(json, found[parts_].string());
      manifest_.parts.push_back(PartInfo::from_json(record));
      cursor = {record.get<Index>("next_shard"), record.get<Index>("next_segment"), cursor.position + part.tokens()};
      reconstruction_ = Reconstruction::unflatten(part.file().read<double>("reconstruction"));
      count(part.read_tokens({0, part.tokens()}, 0).tokens);
    }
    // What follows a gap cannot be joined on, since this attempt may cut its parts elsewhere.
    for (Index i = std::ssize(found) - 1; i >= parts_; --i) fs::remove(found[i]);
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
                slice.checksum()};
  comm_.sum_in_place(std::span(&info.checksum, 1));
  manifest_.parts.push_back(info);
  Json record = info.to_json();
  record.update({{"next_shard", next.shard}, {"next_segment", next.segment}});

  Hdf5Writer file(comm_, plan_.folder / info.file, part_format);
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
    if (const double share = reconstruction_.explained_variance(); !std::isnan(share)) {
      manifest_.explained_variance = share;
    }
    write_json(plan_.folder / vocabulary_file, tokenizer.vocabulary());
    write_json(plan_.folder / manifest_file, manifest_.to_json());
  });
}

}  // namespace

CollectionState inspect_collection(const Path& folder, const std::string& fingerprint) {
  if (const Path file = folder / manifest_file; fs::exists(file)) {
    const Manifest manifest = Manifest::from_json({read_json(file), file.string()});
    if (manifest.fingerprint != fingerprint) return CollectionState::foreign;
    const auto is_there = [&](const PartInfo& part) { return fs::exists(folder / part.file); };
    if (std::ranges::all_of(manifest.parts, is_there) && fs::exists(folder / vocabulary_file)) {
      return CollectionState::finished;
    }
  }
  for (const Path& part : list_parts(folder)) {
    if (Hdf5Reader(part, part_format).text_attribute("fingerprint") != fingerprint) return CollectionState::foreign;
  }
  return CollectionState::unfinished;
}

void remove_collection(const Path& folder) {
  fs::remove(folder / manifest_file);
  for (const Path& part : list_parts(folder)) fs::remove(part);
  fs::remove(folder / vocabulary_file);
}

void collect(const Communicator& comm, const CollectionPlan& plan, const Corpus& corpus, const Tokenizer& tokenizer,
             const EncodeFunction& encode) {
  Collector collector(comm, plan, tokenizer.size());
  const StreamCursor start = collector.resume();
  if (start.position > 0) note(fmt::format("collect: resuming after {} tokens", with_commas(start.position)));
  TokenStream stream(comm, corpus, start);
  Progress progress("collect", "tokens", 0, start.position);
  std::optional<EncodedRound> unwritten;
  while (true) {
    const bool stopping = comm.any(stop_requested());
    const Round round = stream.next_round(plan.round_tokens);
    const StreamCursor next = stream.cursor();
    progress.set_total(stream.estimated_tokens());
    std::future<EncodedRound> encoding =
        std::async(plan.overlap && !stopping ? std::launch::async : std::launch::deferred,
                   [&] { return encode_round(round, next, encode, progress); });
    if (unwritten) collector.add_part(*unwritten);
    unwritten.reset();
    if (round.tokens == 0) break;
    if (stopping) throw Stopped();
    unwritten = comm.agreed([&] { return encoding.get(); });
  }
  collector.finish(tokenizer);
}

}  // namespace mechgraph
