pub struct Optimizer; pub trait Statistics {}
