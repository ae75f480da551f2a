//! Reading a stored result back.

use std::error::Error;
use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::table::BATCH_ROWS;
use crate::{FORMAT_VERSION, Format, Summary, tables};

/// The error for a stored file that cannot be read.
pub fn unreadable(path: &Path, cause: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("cannot read {}: {cause}", path.display()))
}

/// Tells a file's contents from any other's: 128 bits of a hash, in hexadecimal.
pub fn digest_of_file(path: &Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    File::open(path).and_then(|file| hasher.update_reader(file)).map_err(|cause| unreadable(path, cause))?;
    Ok(hasher.finalize().to_hex()[..32].into())
}

/// Reads a file that has a format `version`.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    #[derive(Deserialize)]
    struct Stamp {
        version: u32,
    }
    let json = fs::read(path).map_err(|cause| unreadable(path, cause))?;
    let Stamp { version } = serde_json::from_slice(&json).map_err(|cause| unreadable(path, cause))?;
    if version > FORMAT_VERSION {
        return Err(unreadable(
            path,
            format!("it is in format version {version}, and needs a later release"),
        ));
    }
    serde_json::from_slice(&json).map_err(|cause| unreadable(path, cause))
}

impl Summary {
    /// The name of its file.
    pub const FILE: &str = "summary.json";

    /// Reads the summary of the result in `folder`.
    pub fn open(folder: &Path) -> io::Result<Self> {
        read_json(&folder.join(Self::FILE))
    }

    fn format_of(&self, table: &str) -> Option<Format> {
        [Format::Parquet, Format::Csv]
            .into_iter()
            .find(|format| self.files.contains(&format.file_name(table)))
    }

    /// Opens one of the result's tables in `folder`, if it has that one, with the columns that `wanted` accepts.
    /// Its types and its text are the same whichever format it is stored in. One from an earlier release may lack
    /// columns.
    pub fn table(
        &self,
        folder: &Path,
        name: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> io::Result<Option<Table>> {
        let (Some(format), Some(schema)) = (self.format_of(name), tables::schema(name)) else {
            return Ok(None);
        };
        let path = folder.join(format.file_name(name));
        let open = if format == Format::Csv { open_csv } else { open_parquet };
        let layout = Layout { name, schema, wanted: &wanted };
        let (schema, batches) = open(&path, &layout).map_err(|cause| unreadable(&path, cause))?;
        let batches = batches.map(move |batch| batch.map_err(|cause| unreadable(&path, cause)));
        Ok(Some(Table { schema: Arc::new(schema), batches: Box::new(batches) }))
    }
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

/// The columns that a table has in this release, and those to read.
struct Layout<'a> {
    name: &'a str,
    schema: SchemaRef,
    wanted: &'a dyn Fn(&str) -> bool,
}

impl Layout<'_> {
    /// What a file must hold, given which columns it `has`, and the places of the wanted ones in that.
    fn stored(&self, has: impl Fn(&str) -> bool) -> (Schema, Vec<usize>) {
        let is_due = |column: &str| has(column) || !tables::LATER_COLUMNS.contains(&(self.name, column));
        let fields: Vec<_> =
            self.schema.fields().iter().filter(|field| is_due(field.name())).cloned().collect();
        let wanted = (0..fields.len()).filter(|&at| (self.wanted)(fields[at].name())).collect();
        (Schema::new(fields), wanted)
    }
}

fn open_csv(path: &Path, layout: &Layout<'_>) -> Result<(Schema, Batches), Box<dyn Error>> {
    let dialect = arrow_csv::reader::Format::default().with_header(true);
    let (header, _) = dialect.infer_schema(File::open(path)?, Some(0))?;
    let (schema, columns) = layout.stored(|column| header.index_of(column).is_ok());
    let projected = schema.project(&columns)?;
    let builder =
        arrow_csv::ReaderBuilder::new(Arc::new(schema)).with_header(true).with_header_validation(true);
    let reader = builder.with_batch_size(BATCH_ROWS).with_projection(columns).build(File::open(path)?)?;
    Ok((projected, Box::new(reader.map(|batch| without_escapes(&batch?)))))
}

fn open_parquet(path: &Path, layout: &Layout<'_>) -> Result<(Schema, Batches), Box<dyn Error>> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let (schema, columns) = layout.stored(|column| builder.schema().index_of(column).is_ok());
    if builder.schema().fields() != schema.fields() {
        return Err(format!("its columns are not those of the {} table", layout.name).into());
    }
    let projected = schema.project(&columns)?;
    let mask = ProjectionMask::roots(builder.parquet_schema(), columns);
    Ok((projected, Box::new(builder.with_batch_size(BATCH_ROWS).with_projection(mask).build()?)))
}

/// A stored table, read a batch of rows at a time. Columns are `Int64`, `Float64` or `Utf8`.
pub struct Table {
    /// Its columns.
    pub schema: SchemaRef,
    /// Its rows.
    pub batches: Box<dyn Iterator<Item = io::Result<RecordBatch>> + Send>,
}

fn without_escapes(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let restore = |column: &ArrayRef| match column.as_string_opt::<i32>() {
        Some(cells) if cells.value_data().contains(&b'\'') => {
            Arc::new(cells.iter().map(|cell| cell.map(Format::unescaped)).collect::<StringArray>())
        }
        _ => Arc::clone(column),
    };
    RecordBatch::try_new(batch.schema(), batch.columns().iter().map(restore).collect())
}
