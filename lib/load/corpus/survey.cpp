#include "load/corpus/survey.hpp"

#include "base/progress.hpp"
#include "io/hash.hpp"
#include "load/text/unicode_forms.hpp"

namespace mechgraph {
namespace {

using Kind = DocumentRecord::Kind;

/// A lone rank gains nothing by reading ahead.
constexpr Index lone_ahead_records = 1024;

std::vector<FilePart> parts_of(const Path& file, const DocumentOptions& options, Index block_bytes) {
  std::error_code left_to_the_reader;
  const Index size = std::max<Index>(static_cast<Index>(std::filesystem::file_size(file, left_to_the_reader)), 1);
  try {
    return size > block_bytes ? DocumentFile::open(file, options)->parts(block_bytes)
                              : std::vector<FilePart>{{whole_file, size}};
  } catch (const InputError&) {
    return {{whole_file, size}};  // it is refused when its turn comes
  }
}

/// Runs of small files, and parts of large ones.
Ragged<Extent> cut_into_blocks(const std::vector<Path>& files, Index first, const DocumentOptions& options,
                               Index block_bytes) {
  Ragged<Extent> blocks;
  Index filled = 0;
  for (Index file = first; file < std::ssize(files); ++file) {
    for (const auto& [positions, bytes] : parts_of(files[file], options, block_bytes)) {
      blocks.values.push_back({file, positions});
      filled += std::max<Index>(bytes, 1);
      if (filled < block_bytes) continue;
      blocks.end_row();
      filled = 0;
    }
  }
  if (filled > 0) blocks.end_row();
  return blocks;
}

class BlockReader {
 public:
  BlockReader(const Survey& survey, const std::vector<Path>& files, const DocumentOptions& options, Index ahead_records)
      : survey_(&survey), files_(&files), options_(&options), ahead_records_(ahead_records) {}

  void start(std::span<const Extent> block) { rest_ = block; }

  /// The next records. Empty at the end of the block.
  std::vector<DocumentRecord> read() {
    std::vector<DocumentRecord> records;
    try {
      for (Index bytes = 0; !rest_.empty() && bytes < survey_->ahead_bytes && std::ssize(records) < ahead_records_;) {
        if (const std::optional<DocumentRecord> record = step()) bytes += records.emplace_back(*record).bytes;
      }
    } catch (const InputError&) {
      records.push_back({Kind::unreadable, rest_.front()});
      rest_ = {};
    }
    return records;
  }

 private:
  std::optional<DocumentRecord> step() {
    const Extent extent = rest_.front();
    if (file_ == nullptr) file_ = &last_.open(*files_, extent, *options_);
    const Index begin = file_->position();
    const std::optional<CorpusDocument> document = file_->next(extent.positions.end);
    if (!document) {
      rest_ = rest_.subspan(1);
      const DocumentFile::Content content = std::exchange(file_, nullptr)->content();
      if (content == DocumentFile::Content::documents) return std::nullopt;
      return DocumentRecord{content == DocumentFile::Content::binary ? Kind::binary_file : Kind::file_of_numbers,
                            extent};
    }
    const std::string_view content = content_of(*document);
    DocumentRecord record{.kind = document->is_empty() ? Kind::empty : Kind::document,
                          .extent = {extent.file, {begin, file_->position()}},
                          .is_packed = file_->is_packed(),
                          .was_mended = document->was_mended,
                          .is_from_field = document->is_from_field,
                          .form = document->kind,
                          .padding = document->padding,
                          .bytes = std::ssize(content),
                          .hash = quick_hash(*document),
                          .unread_fields = document->unread_fields};
    if (document->is_bad_chat) record.kind = Kind::bad_chat;
    sha256(content).copy(record.digest.data(), record.digest.size());
    for (std::size_t field = 0; field < document->labels.size(); ++field) {
      const std::string& value = document->labels[field];
      if (value.empty()) continue;
      record.label_hashes.at(field) = std::hash<std::string>()(value) | 1;
      record.caseless_label_hashes.at(field) = std::hash<std::string>()(case_folded(value));
    }
    survey_->examine(*document, record);
    return record;
  }

  const Survey* survey_;
  const std::vector<Path>* files_;
  const DocumentOptions* options_;
  Index ahead_records_;
  std::span<const Extent> rest_;
  LastFile last_;
  /// Null unless an extent is being read.
  DocumentFile* file_ = nullptr;
};

/// Reads the file from its start to throw its error, since only that can give the line's number.
void refuse(const Path& path, const DocumentOptions& options) {
  const std::unique_ptr<DocumentFile> file = DocumentFile::open(path, options);
  while (file->next(whole_file.end)) {
  }
  bad_input("{} was changed while this job was reading it", path.string());
}

}  // namespace

DocumentFile& LastFile::open(const std::vector<Path>& files, const Extent& extent, const DocumentOptions& options) {
  if (!file_ || number_ != extent.file || !file_->is_packed()) {
    file_.reset();
    file_ = DocumentFile::open(files[extent.file], options);
    number_ = extent.file;
  }
  file_->seek(extent.positions.begin);
  return *file_;
}

std::string_view content_of(const CorpusDocument& document) {
  if (document.ids.empty()) return document.text;
  return {reinterpret_cast<const char*>(document.ids.data()), document.ids.size() * sizeof(TokenId)};
}

std::size_t quick_hash(const CorpusDocument& document) {
  return std::hash<std::string_view>()(content_of(document));
}

bool Survey::run(const Communicator& comm, const std::vector<Path>& files, Index first,
                 const DocumentOptions& options) const {
  Ragged<Extent> blocks;
  comm.on_root([&] { blocks = cut_into_blocks(files, first, options, block_bytes); });
  comm.broadcast(blocks.offsets);
  comm.broadcast(blocks.values);

  const auto check_and_visit = [&](const DocumentRecord& record) {
    if (record.kind == Kind::unreadable) comm.on_root([&] { refuse(files[record.extent.file], options); });
    return visit(record);
  };
  Progress progress("checking the corpus", "blocks", blocks.rows());
  BlockReader reader(*this, files, options,
                     comm.size() == 1 ? std::min(ahead_records, lone_ahead_records) : ahead_records);
  for (Index round = 0; round < blocks.rows(); round += comm.size()) {
    if (const Index block = round + comm.rank(); block < blocks.rows()) reader.start(blocks[block]);
    std::vector<DocumentRecord> mine = reader.read();
    for (int rank = 0; rank < comm.size();) {
      std::vector<DocumentRecord> records;
      if (rank == comm.rank()) records = mine.empty() ? reader.read() : std::exchange(mine, {});
      comm.broadcast(records, rank);
      if (!std::ranges::all_of(records, check_and_visit)) return false;
      if (records.empty()) ++rank;
    }
    progress.update(std::min(round + comm.size(), blocks.rows()));
  }
  return true;
}

}  // namespace mechgraph
