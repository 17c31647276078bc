#include "features/activations/collect.hpp"

#include <cmath>
#include <future>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "corpus/token_stream.hpp"
#include "features/activations/part.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

/// The numbered parts that mechgraph wrote in the folder, in order.
std::vector<std::string> own_parts(const OwnFiles& files, const Path& folder) {
  std::vector<std::string> parts = files.names();
  std::erase_if(parts, [&](const std::string& name) { return !name.starts_with((folder / "part-").string()); });
  std::ranges::sort(parts, natural_less);
  return parts;
}

/// This rank's share of a round, encoded.
struct EncodedRound {
  Slice slice;
  /// A flattened Reconstruction for each segment.
  Ragged<double> sums;
  /// Over all ranks.
  Index tokens = 0;
  StreamCursor next;
  Index masked = 0;
};

EncodedRound encode_round(const Round& round, const StreamCursor& next, const Markers& markers,
                          const EncodeFunction& encode, Progress& progress) {
  EncodedRound done{.slice = {.first_position = round.mine.empty() ? 0 : round.mine.front().start.position},
                    .tokens = round.tokens,
                    .next = next};
  Slice& slice = done.slice;
  for (const Segment& segment : round.mine) slice.add_documents(segment.documents, markers);
  for (const Segment& segment : round.mine) {
    const Encoded encoded = encode(segment.documents);
    slice.codes.append(encoded.codes);
    done.masked += encoded.masked;
    done.sums.push_back(encoded.reconstruction.flatten());
    progress.update(next.position - round.tokens + round.tokens * slice.codes.rows() / std::ssize(slice.tokens));
  }
  return done;
}

class Collector {
 public:
  Collector(Output& out, const CollectionPlan& plan, Index vocabulary_size)
      : out_(&out),
        comm_(out.comm()),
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
  /// Its list of parts is complete on the root. Until `finish`, each rank has its own share of the token counts.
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
    OwnFiles& files = out_->files();
    for (const char* name : {manifest_file, vocabulary_file}) {
      files.claim(plan_.folder / name);
      files.retire(plan_.folder / name);
    }
    for (const Path& file : list_files(files.folder() / plan_.folder, ".h5")) {
      if (file.filename().string().starts_with("part-")) files.claim(plan_.folder / file.filename());
    }
    const std::vector<std::string> found = own_parts(files, plan_.folder);
    for (; parts_ < std::ssize(found) && found[parts_] == plan_.folder / part_name(parts_); ++parts_) {
      const PartReader part(files.folder() / found[parts_]);
      const std::string where = part.file().path();
      const Json json = parse_json(part.file().text_attribute("progress").value_or(""), where);
      const JsonFields record(json, where);
      manifest_.parts.push_back(PartInfo::from_json(record));
      cursor = {record.get<Index>("next_shard"), record.get<Index>("next_segment"), cursor.position + part.tokens()};
      reconstruction_ = Reconstruction::unflatten(part.file().read<double>("reconstruction"));
      count(part.read_tokens({0, part.tokens()}, 0).tokens);
    }
    // What follows a gap cannot be joined on, since this attempt may cut its parts elsewhere.
    for (Index i = std::ssize(found) - 1; i >= parts_; --i) files.retire(found[i]);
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
    write_json(out_->target(plan_.folder / vocabulary_file), tokenizer.vocabulary());
    write_json(out_->target(plan_.folder / manifest_file), manifest_.to_json());
  });
}

}  // namespace

CollectionState inspect_collection(const OwnFiles& files, const Path& folder, const std::string& fingerprint) {
  if (files.has(folder / manifest_file)) {
    const Path file = files.folder() / folder / manifest_file;
    const Manifest manifest = Manifest::from_json({read_json(file), file.string()});
    if (manifest.fingerprint != fingerprint) return CollectionState::foreign;
    const auto is_there = [&](const PartInfo& part) { return files.has(folder / part.file); };
    if (std::ranges::all_of(manifest.parts, is_there) && files.has(folder / vocabulary_file))
      return CollectionState::finished;
  }
  for (const std::string& part : own_parts(files, folder)) {
    if (files.fingerprint(part) != fingerprint) return CollectionState::foreign;
  }
  return CollectionState::unfinished;
}

void retire_collection(OwnFiles& files, const Path& folder) {
  files.retire(folder / manifest_file);
  files.retire(folder);
}

void collect(Output& out, const CollectionPlan& plan, const Corpus& corpus, const Tokenizer& tokenizer,
             const EncodeFunction& encode) {
  const Communicator& comm = out.comm();
  Collector collector(out, plan, tokenizer.size());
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
                   [&] { return encode_round(round, next, corpus.markers(), encode, progress); });
    if (unwritten) collector.add_part(*unwritten);
    unwritten.reset();
    if (round.tokens == 0) break;
    if (stopping) throw Stopped();
    unwritten = comm.agreed([&] { return encoding.get(); });
  }
  collector.finish(tokenizer);
}

}  // namespace mechgraph
